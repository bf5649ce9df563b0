"""Evidence that the native methods and the real mice agree."""
