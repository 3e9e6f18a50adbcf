"""How R's packages write and name a model. Both backends answer in those names, and none of this needs R."""
