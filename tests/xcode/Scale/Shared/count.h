#define VALUES_INDEX 2

int count(void);
