"""Events reduced to small tables that merge, and the survey of the network made from them."""
