"""fastal inside other libraries. Each module imports its host, so none is imported here."""
