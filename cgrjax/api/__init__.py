"""One public function for each command: read, call a method, write."""
