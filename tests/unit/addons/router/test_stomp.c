#include <string.h>

#include "addons/router/proxy/stomp.h"
#include "tests/unit/check.h"

#define BYTES(literal) literal, sizeof(literal) - 1
#define SPAN(literal) ((struct span){BYTES(literal)})

static enum stomp_result parse(const char *data, size_t size, size_t max, struct frame *frame)
{
    return stomp_parse(data, size, max, &(size_t){0}, frame, &problem);
}

TEST(a_frame_is_found_in_place)
{
    static const char data[] =
        "SEND\r\ndestination:/queue/a:b\r\nreceipt:\nreceipt:2\ncontent-length:3\r\n\r\na\0b\0\nSEND";
    struct frame frame;
    REQUIRE(CHECK_INT(parse(BYTES(data), 1024, &frame), STOMP_FRAME));
    CHECK(span_is(frame.command, "SEND") && span_is(frame.headers[STOMP_DESTINATION], "/queue/a:b"));
    CHECK(span_is(frame.headers[STOMP_RECEIPT], "") && frame.headers[STOMP_TRANSACTION].at == NULL);
    CHECK(frame.body.size == 3 && memcmp(frame.body.at, "a\0b", 3) == 0);
    CHECK_TEXT(data + frame.whole.size, "\nSEND");
    CHECK_INT(stomp_skip(BYTES("\r\n\nSEND")), 3);
}

TEST(the_limit_is_exact_and_known_early)
{
    struct frame frame;
    CHECK_INT(parse(BYTES("SEND\n\nabc\0"), 10, &frame), STOMP_FRAME);
    CHECK_INT(parse(BYTES("SEND\n\nabc"), 10, &frame), STOMP_PARTIAL);
    CHECK_FAILS(parse(BYTES("SEND\n\nabcd"), 10, &frame) != STOMP_BAD, FAULT_REFUSED, "limit of 10 bytes");
    CHECK_INT(parse(BYTES("SEND\ncontent-length:2\n\nab\0"), 26, &frame), STOMP_FRAME);
    CHECK_FAILS(parse(BYTES("SEND\ncontent-length:2\n\n"), 25, &frame) != STOMP_BAD, FAULT_REFUSED,
                "limit of 25");
    CHECK_FAILS(parse(BYTES("SEND\nreceipt:r\nlong:xxxxxxx"), 20, &frame) != STOMP_BAD, FAULT_REFUSED,
                "headers");
    CHECK(span_is(frame.headers[STOMP_RECEIPT], "r"));
}

TEST(what_is_not_a_frame_is_refused_without_being_quoted)
{
    static const struct {
        const char *data;
        size_t size;
        const char *cause;
    } rows[] = {
        {BYTES("GET / HTTP"), "not STOMP"},
        {BYTES("\x16\x03\x01"), "not STOMP"},
        {BYTES("send\n"), "not STOMP"},
        {BYTES("CONNECT\nsecret\n"), "NAME:VALUE"},
        {BYTES("CONNECT\npasscode:secret\0"), "ends within its headers"},
        {BYTES("SEND\ncontent-length:-1\n\n"), "not a number"},
        {BYTES("SEND\ncontent-length:99999999999999999999\n\n"), "not a number"},
        {BYTES("SEND\ncontent-length:1\n\nsecret\0"), "not as long as"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct frame frame;
        CHECK_INT(parse(rows[i].data, rows[i].size, 1024, &frame), STOMP_BAD);
        CHECK_HAS(problem.text, rows[i].cause);
        CHECK_LACKS(problem.text, "secret");
    }
}

TEST(the_values_of_headers)
{
    char text[16];
    int sends, wants;
    CHECK(stomp_decode(SPAN("a\\c\\n\\r\\\\"), text, sizeof text) && text_is(text, "a:\n\r\\"));
    CHECK(!stomp_decode(SPAN("a\\t"), text, sizeof text) && !stomp_decode(SPAN("a\\"), text, sizeof text));
    CHECK(stomp_decode(SPAN("abc"), text, 4) && !stomp_decode(SPAN("abcd"), text, 4));
    stomp_encode("a:\n", text, sizeof text);
    CHECK_TEXT(text, "a\\c\\n");
    CHECK(stomp_lists(SPAN("1.0, 1.2"), "1.2") && !stomp_lists(SPAN("1.20"), "1.2"));
    CHECK(stomp_heart_beat(SPAN("10, 20"), &sends, &wants) && sends == 10 && wants == 20);
    CHECK(stomp_heart_beat((struct span){0}, &sends, &wants) && sends == 0 && wants == 0);
    CHECK(!stomp_heart_beat(SPAN("10"), &sends, &wants) && !stomp_heart_beat(SPAN("-1,0"), &sends, &wants));
}
