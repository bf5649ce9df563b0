"""Writing tables to files. Each format's library is imported only when it is needed."""
