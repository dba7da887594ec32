// ICU's converters for Unicode need none of its 30 MB of tables. This stands in for them: ICU sees
// that it has no valid header, and goes on without.

#include <unicode/utypes.h>

_Alignas(16) const char U_ICUDATA_ENTRY_POINT[64] = {0};
