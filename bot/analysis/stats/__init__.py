"""General statistics that the designs are built from."""
