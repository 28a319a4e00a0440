int count(void) { return COUNT; }
