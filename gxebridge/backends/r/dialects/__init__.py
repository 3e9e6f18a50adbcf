"""A model as R's packages write and name it. None of this needs R."""
