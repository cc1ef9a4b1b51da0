#include "identity.h"

teeter_identity teeter_identify(teeter_parser *parser, const teeter_identity *built, uint8_t image,
                                uint8_t platform) {
    teeter_hello hello = {0};
    if (parser->found == TEETER_HELLO_TYPE) teeter_frame_read(parser, &hello);
    else if (parser->found != TEETER_OTHER_VERSION) parser->counters.refused++;
    teeter_identity identity = *built;
    identity.token = hello.token;
    identity.link = parser->counters;
    identity.image = image;
    identity.platform = platform;
    return identity;
}
