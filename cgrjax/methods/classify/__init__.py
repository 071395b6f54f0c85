"""Classifiers that know when to abstain. `pipeline` joins the parts."""
