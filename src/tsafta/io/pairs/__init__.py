"""Reading and writing translation pairs."""
