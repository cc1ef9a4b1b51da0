#include "program.h"

teeter_identity teeter_identify(teeter_parser *parser, const teeter_program *program, teeter_image image,
                                uint8_t platform) {
    teeter_hello hello = {0};
    if (parser->found == TEETER_MESSAGE_HELLO) teeter_frame_read(parser, &hello);
    else if (parser->found != TEETER_OTHER_VERSION) parser->counters.refused++;
    teeter_identity identity = {
        .token = hello.token, .link = parser->counters, .image = (uint8_t)image, .platform = platform};
    for (unsigned i = 0; i < sizeof identity.digest; i++) identity.digest[i] = program->digest[i];
    for (unsigned i = 0; i < sizeof identity.firmware; i++) identity.firmware[i] = program->firmware[i];
    identity.edited = program->edited;
    return identity;
}
