"""A module a file format. Each gives a Table whose cells are not yet interpreted."""
