"""The cards and machines that the library can be: their chips, harvesting and links."""
