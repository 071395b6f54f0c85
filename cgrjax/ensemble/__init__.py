"""Many seeds trained in one vmapped, sharded step, and their vote."""
