// A driver that lacks nearly every entry point.
int cuInit(unsigned flags) { return (int)flags; }
