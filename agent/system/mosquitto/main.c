/* mqha-mosquitto, which the profile runs before each start of Mosquitto. */
#include <stdio.h>

#include "system/mosquitto/config.h"
#include "system/mosquitto/persist.h"

int main(int argc, char **argv)
{
    struct error err;
    struct text save;
    if (argc != 4) {
        fputs("usage: mqha-mosquitto CONFIGURATION OUTPUT PLUGIN\n"
              "The Mosquitto profile runs this; it is not meant to be run by hand.\n",
              stderr);
        return FAULT_USAGE;
    }
    if (mosquitto_config_write(argv[1], argv[2], argv[3], &save, &err) &&
        (save.s[0] == '\0' || persist_recover(save.s, text_of("%s.db", argv[2]).s, &err)))
        return 0;
    fprintf(stderr, "mqha-mosquitto: %s\n", err.text);
    return (int)err.kind;
}
