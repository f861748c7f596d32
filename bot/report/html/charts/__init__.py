"""Where things go in each chart. These modules give numbers and path data; the templates hold all the markup."""
