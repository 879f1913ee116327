"""Results for people to look at: a table, a picture and an HTML report."""
