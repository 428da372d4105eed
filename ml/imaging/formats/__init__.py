"""One module for each family of file formats. `opening.open_source` picks among them."""
