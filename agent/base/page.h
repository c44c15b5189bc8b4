/* A page of the reference, as Markdown or as a man page. Programs write these from the tables that they work
 * by, so that the pages cannot drift from the code. In every text, backquotes mark what is typed. */
#pragma once

#include <stdio.h>

#include "base/text.h"

#define PAGE_COLUMNS_MAX 4

struct page {
    FILE *out;
    bool roff;
    bool in_list;
    const char *columns[PAGE_COLUMNS_MAX];
};

#define CELLS(...) ((const char *const[PAGE_COLUMNS_MAX]){__VA_ARGS__})

void page_heading(struct page *page, const char *text);
void page_subheading(struct page *page, const char *text);

/* Each line is a paragraph. */
void page_text(struct page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* An entry of a list. The term is something that is typed. */
void page_item(struct page *page, const char *term, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Both take CELLS(). The names of the columns must outlive the table. A row's first cell is typed. */
void page_table(struct page *page, const char *const *columns);
void page_row(struct page *page, const char *const *cells);

struct page_source {
    const char *file; /* NAME.md, or that of a man page */
    const char *title;
    void (*write)(struct page *page, const void *context);
};

/* For `PROGRAM --reference FILE`: prints that one of the pages, and gives the exit code. */
int page_print(const struct page_source *sources, size_t count, const char *file, const void *context);
