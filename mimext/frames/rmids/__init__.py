"""R's mids objects, read and written without R."""
