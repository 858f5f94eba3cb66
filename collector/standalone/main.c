/* stallwatch-record: `stallwatch record` for a machine without the analyzer's libraries. */
#include "cli/cli.h"
#include "symbols/resolve.h"

/* Without libdw the trace keeps its addresses and build IDs, and `analyze` looks them up. */
struct sw_error *sw_symbols_save(const struct sw_trace *trace, const char *symbol_path, const char *path)
{
    (void)trace, (void)path;
    return symbol_path ? sw_error_new("stallwatch-record cannot read symbols; give --symbol-path to 'analyze'") : NULL;
}

int main(int argc, char **argv)
{
    argv[0] = "record";
    return sw_cmd_record(argc, argv);
}
