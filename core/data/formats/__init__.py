"""Readers of single files: images, tables, events and label tables, as the field's tools write them."""
