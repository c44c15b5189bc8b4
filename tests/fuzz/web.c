#include "addons/web/exposition.h"
#include "addons/web/listen.h"
#include "tests/fuzz/property.h"

/* The first line is `listen`, and the rest is `hosts` and also a Host header. */
void property_site(const struct input *input)
{
    struct text listen = text_of("%.*s", (int)strcspn(input->text, "\n"), input->text);
    const char *hosts = input->text + strcspn(input->text, "\n");
    hosts += *hosts != '\0';
    struct site site, again;
    struct error err = {0};
    EXPECT(listen_parse("", "", &site, NULL));
    EXPECT(!listen_answers_to(&site, text_of("%.100s.example", hosts).s, &in6addr_loopback) ||
           strchr(hosts, ':') != NULL);
    if (!listen_parse(listen.s, hosts, &site, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE));
        return;
    }
    EXPECT(site.count >= 1 && site.count <= SITE_PLACE_MAX);
    for (const struct site_place *place = site.places; place < site.places + site.count; place++) {
        EXPECT(place->port >= 1024 && listen_parse(listen_place_text(place).s, "", &again, NULL));
        EXPECT(again.count == 1 && again.places[0].port == place->port);
        EXPECT(ip_equal(&again.places[0].ip, &place->ip));
        EXPECT(listen_answers_to(&site, listen_place_text(place).s, &in6addr_loopback));
    }
}

void property_exposition(const struct input *input)
{
    json_auto_t *all = must(json_object());
    json_auto_t *again = must(json_object());
    bool merged = exposition_merge(all, input->text);
    EXPECT(merged || json_object_size(all) == 0);
    /* Whatever a label holds, its sample is one sound line. */
    json_auto_t *label = json_string(text_of("%s", input->text).s);
    exposition_add(all, "labelled", "Help.", LABELS("label", label != NULL ? json_string_value(label) : ""),
                   1);
    json_auto_t *text = exposition_text(all);
    EXPECT(exposition_merge(again, json_string_value(text)));
    EXPECT(json_object_size(json_object_get(json_object_get(again, "labelled"), "series")) >= 1);
}
