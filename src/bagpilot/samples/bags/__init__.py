"""Bags as files: storage, decoding and writing."""
