"""Reading tables from files. Each format's library is imported only when it is needed."""
