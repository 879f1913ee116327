"""Point clouds: their layouts, their files and which way is up in them."""
