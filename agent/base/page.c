#include "base/page.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "base/error.h"

static void put_roff(FILE *out, const char *text, size_t length)
{
    bool typed = false;
    fputs("\\&", out); /* or a line that begins with a dot would be a request */
    for (const char *c = text; c < text + length; c++) {
        typed ^= *c == '`';
        if (*c == '`')
            fputs(typed ? "\\fB" : "\\fR", out);
        else if (*c == '\\' || *c == '-' || *c == '\'')
            fputs(*c == '\\' ? "\\e" : *c == '-' ? "\\-" : "\\(aq", out);
        else
            fputc(*c, out);
    }
    fputc('\n', out);
}

static void put_heading(struct page *page, const char *macro, const char *marks, const char *text)
{
    page->in_list = false;
    if (page->roff) {
        fprintf(page->out, "%s\n", macro);
        put_roff(page->out, text, strlen(text));
    } else {
        fprintf(page->out, "\n%s %s\n", marks, text);
    }
}

void page_heading(struct page *page, const char *text)
{
    struct text capitals = text_of("%s", text);
    for (char *c = capitals.s; *c != '\0'; c++)
        *c = (char)toupper((unsigned char)*c);
    put_heading(page, ".SH", "##", page->roff ? capitals.s : text);
}

void page_subheading(struct page *page, const char *text)
{
    put_heading(page, ".SS", "###", text);
}

__attribute__((format(printf, 1, 0))) static char *formatted(const char *format, va_list arguments)
{
    char *text;
    return must(vasprintf(&text, format, arguments) >= 0 ? text : NULL);
}

void page_text(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = formatted(format, arguments);
    va_end(arguments);
    page->in_list = false;
    for (char *rest = text, *line; (line = strtok_r(rest, "\n", &rest)) != NULL;) {
        if (page->roff) {
            fputs(".PP\n", page->out);
            put_roff(page->out, line, strlen(line));
        } else {
            fprintf(page->out, "\n%s\n", line);
        }
    }
}

static void put_term(FILE *out, const char *term)
{
    struct text typed = text_of("`%s`", term);
    fputs(".TP\n", out);
    put_roff(out, typed.s, strlen(typed.s));
}

void page_item(struct page *page, const char *term, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = formatted(format, arguments);
    va_end(arguments);
    if (page->roff) {
        put_term(page->out, term);
        put_roff(page->out, text, strlen(text));
    } else {
        fprintf(page->out, "%s- `%s`: %s\n", page->in_list ? "" : "\n", term, text);
    }
    page->in_list = true;
}

void page_table(struct page *page, const char *const *columns)
{
    page->in_list = false;
    for (int i = 0; i < PAGE_COLUMNS_MAX; i++)
        page->columns[i] = columns[i];
    if (page->roff)
        return;
    struct text names = {""}, rule = {""};
    for (int i = 0; i < PAGE_COLUMNS_MAX && columns[i] != NULL; i++) {
        TEXT_APPEND(names.s, " %s |", columns[i]);
        TEXT_APPEND(rule.s, "---|");
    }
    fprintf(page->out, "\n|%s\n|%s\n", names.s, rule.s);
}

void page_row(struct page *page, const char *const *cells)
{
    if (page->roff)
        put_term(page->out, cells[0]);
    else
        fprintf(page->out, "| `%s` |", cells[0]);
    for (int i = 1; i < PAGE_COLUMNS_MAX && page->columns[i] != NULL; i++) {
        if (!page->roff) {
            fprintf(page->out, " %s |", cells[i]);
        } else if (cells[i][0] != '\0') {
            fprintf(page->out, "%s%s:\n", i > 1 ? ".br\n" : "", page->columns[i]);
            put_roff(page->out, cells[i], strlen(cells[i]));
        }
    }
    fputs(page->roff ? "" : "\n", page->out);
}

int page_print(const struct page_source *sources, size_t count, const char *file, const void *context)
{
    struct text known = {""};
    for (const struct page_source *source = sources; source < sources + count; source++) {
        TEXT_APPEND(known.s, " %s", source->file);
        if (!text_is(source->file, file))
            continue;
        struct page page = {.out = stdout, .roff = !text_ends(file, ".md")};
        const char *dot = must(strrchr(source->file, '.'));
        int stem = (int)(dot - source->file);
        if (page.roff)
            printf(".TH %.*s %s \"\" mqha\n.nh\n.ad l\n.SH NAME\n%.*s \\- %s\n", stem, file, dot + 1, stem,
                   file, source->title);
        else
            printf("# %s\n\n`make reference` writes this page from the programs' tables. Edit those.\n",
                   source->title);
        source->write(&page, context);
        return fflush(stdout) == 0 && !ferror(stdout) ? 0 : FAULT_FAILED;
    }
    fprintf(stderr, "there is no page '%s'; this program writes%s\n", text_printable(file).s, known.s);
    return FAULT_USAGE;
}
