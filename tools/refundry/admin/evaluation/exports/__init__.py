"""Reads past tickets from exported files: JSON, CSV, workbooks and zip archives."""
