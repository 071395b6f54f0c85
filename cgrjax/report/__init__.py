"""`report.html`: the page builder, and the figures that several jobs use."""
