// Changes that get further into a loader than random bytes do.
#pragma once

#include <random>
#include <string>

namespace lanewise::fuzzing {

/// Changes a word, a number or a line, so that the result mostly still parses.
void mutate_text(std::string& text, std::minstd_rand& random);

/// Changes one aligned field or instruction word, and moves nothing.
void mutate_binary(std::string& bytes, std::minstd_rand& random);

/// Puts some lines of `other` before a line of `text`.
void splice_lines(std::string& text, std::string_view other, std::minstd_rand& random);

}  // namespace lanewise::fuzzing
