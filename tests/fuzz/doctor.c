#include "base/file.h"
#include "ops/doctor/redact.h"
#include "system/broker/release.h"
#include "system/drbd/kernels.h"
#include "tests/fuzz/property.h"

/* Wherever it is put in the input, a secret is gone. */
void property_scrub(const struct input *input)
{
    static const char secret[] = "\001 known one \002";
    static char text[INPUT_MAX + sizeof secret];
    json_auto_t *secrets = must(json_pack("{sb}", secret, true));
    int half = (int)(strlen(input->text) / 2);
    TEXT_FORMAT(text, "%.*s%s%s", half, input->text, secret, input->text + half);
    AUTO_FREE char *clean = redact_text(text, secrets);
    EXPECT(strstr(clean, secret) == NULL && strstr(clean, SCRUBBED) != NULL);
}

void property_release(const struct input *input)
{
    struct text version = release_in_path(input->text);
    EXPECT(strstr(input->text, version.s) != NULL);
    EXPECT(release_compare_series(input->text, input->text) == 0);
    EXPECT(release_compare_series(input->text, "7.2") == -release_compare_series("7.2", input->text));
}

/* The input stands for GRUB's files and for depmod's. */
void property_boot(const struct input *input)
{
    EXPECT(file_make_directories(text_of("%s/boot/grub", input->scratch).s, NULL));
    EXPECT(file_make_directories(text_of("%s/lib/modules/6.1.0-9", input->scratch).s, NULL));
    static const char *const files[] = {"boot/vmlinuz-6.1.0-9", "boot/vmlinuz-6.1.0-10", "boot/grub/grubenv",
                                        "boot/grub/grub.cfg", "lib/modules/6.1.0-9/modules.dep"};
    for (size_t i = 0; i < COUNT(files); i++)
        scratch_file(input, files[i], input->text, input->size);
    struct text next = kernel_next(input->scratch, "5.0");
    EXPECT(text_is(next.s, "6.1.0-10") ||
           (text_is(next.s, "6.1.0-9") && strstr(input->text, next.s) != NULL));
    struct text path;
    EXPECT(!kernel_find_module(input->scratch, "6.1.0-9", &path) || strstr(input->text, "drbd.ko") != NULL);
}
