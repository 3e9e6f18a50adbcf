"""The factors of a term's Kronecker product. A class in any module here is found by its `keyword`."""
