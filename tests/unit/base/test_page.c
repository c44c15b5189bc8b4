#include <stdlib.h>

#include "base/page.h"
#include "tests/unit/check.h"

static char *written(bool roff)
{
    char *text = NULL;
    size_t size;
    struct page page = {.out = must(open_memstream(&text, &size)), .roff = roff};
    page_heading(&page, "Keys");
    page_text(&page, ".one `--flag`\n%s\n", "it's \\n");
    page_item(&page, "a", "first");
    page_item(&page, "b", "second");
    page_table(&page, CELLS("Key", "Default", "Meaning"));
    page_row(&page, CELLS("c", "", "third"));
    fclose(page.out);
    return text;
}

TEST(markdown_has_paragraphs_lists_and_tables)
{
    AUTO_FREE char *text = written(false);
    CHECK_TEXT(text, "\n## Keys\n\n.one `--flag`\n\nit's \\n\n\n- `a`: first\n- `b`: second\n"
                     "\n| Key | Default | Meaning |\n|---|---|---|\n| `c` |  | third |\n");
}

TEST(a_man_page_escapes_what_roff_would_obey)
{
    AUTO_FREE char *text = written(true);
    CHECK_HAS(text, ".SH\n\\&KEYS\n.PP\n\\&.one \\fB\\-\\-flag\\fR\n.PP\n\\&it\\(aqs \\en\n");
    CHECK_HAS(text, ".TP\n\\&\\fBc\\fR\n.br\nMeaning:\n\\&third\n");
    CHECK_LACKS(text, "Default");
}

TEST(an_unknown_page_is_refused)
{
    static const struct page_source sources[] = {{"a.md", "A", NULL}};
    CHECK_INT(page_print(sources, COUNT(sources), "b.md", NULL), FAULT_USAGE);
}
