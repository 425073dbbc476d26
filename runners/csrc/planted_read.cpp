// The over-read that AddressSanitizer must catch before its silence about a subject counts.
extern "C" char copyhunt_planted_read(const volatile char* address) { return *address; }
