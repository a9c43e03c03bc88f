#pragma once

#include <string>
#include <string_view>

namespace cuvio::detail {

/// ISO 639-2/T's code for a language: "deu" for "de", "GER" or "de-AT". One that is not known here is only
/// lowered and stripped of its region.
std::string three_letter_language(std::string_view language);

/// The tag of RFC 5646, which has the shortest code: "de" for "ger", and "pt-BR" for "por_BR".
std::string language_tag(std::string_view language);

}  // namespace cuvio::detail
