"""The distributions of a response. A class in any module here is found by its `name`."""
