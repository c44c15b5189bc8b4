#include "addons/web/routes.h"

/* The Makefile names these files too, since the compiler does not see them. */
#define EMBED(name, file)                                                                                    \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n"                        \
            ".incbin \"agent/addons/web/page/" file "\"\n.byte 0\n.popsection");                             \
    extern const char(name)[]

EMBED(asset_html, "index.html");
EMBED(asset_css, "page.css");
EMBED(asset_js, "page.js");
EMBED(asset_icon, "icon.svg");

bool assets_find(const char *path, struct http_reply *reply)
{
    static struct {
        const char *path, *type, *text;
        json_t *body;
    } assets[] = {
        {"/", "text/html; charset=utf-8", asset_html, NULL},
        {"/page.css", "text/css; charset=utf-8", asset_css, NULL},
        {"/page.js", "text/javascript; charset=utf-8", asset_js, NULL},
        {"/icon.svg", "image/svg+xml", asset_icon, NULL},
    };
    for (size_t i = 0; i < COUNT(assets); i++) {
        if (!text_is(path, assets[i].path))
            continue;
        if (assets[i].body == NULL)
            assets[i].body = must(json_string_nocheck(assets[i].text));
        *reply = (struct http_reply){200, assets[i].type, json_incref(assets[i].body)};
        return true;
    }
    return false;
}
