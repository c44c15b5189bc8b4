/* Libraries that are loaded at their first use. A takeover starts the agents and the hook several times, and
 * loading these each time would take longer than most of the actions do. A package must require them by name,
 * since no program is linked to them. */
#pragma once

/* Ends the program if it is missing, as the dynamic linker would have. */
void *lazy_symbol(const char *library, const char *name) __attribute__((returns_nonnull));

/* Stands for the function or variable, with the type that its header gives it. */
#define LAZY(library, name) (*(__typeof__(&(name)))lazy_symbol(library, #name))

#define TLS(name) LAZY("libgnutls.so.30", name)
#define MOUNT(name) LAZY("libmount.so.1", name)
#define CMAP(name) LAZY("libcmap.so.4", name)
#define LDNS(name) LAZY("libldns.so.3", name)
