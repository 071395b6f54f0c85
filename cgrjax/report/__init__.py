"""`report.html`: a page builder, figure helpers, and a module that describes each command's result."""
