"""The file formats of bags. Each is read front to back, so none needs an index or an end."""
