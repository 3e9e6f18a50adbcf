"""The engines. Analyses and mirrors reach them through `choice`, `dispatch` and `scripts`."""
