#include "mux/languages.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cuvio/track.hpp"

namespace cuvio {
namespace {

// The codes of ISO 639-1 and the bibliographic ones of ISO 639-2, each with its terminological code.
constexpr std::string_view other_codes =
    " aa:aar ab:abk ae:ave af:afr ak:aka am:amh an:arg ar:ara as:asm av:ava ay:aym az:aze ba:bak be:bel"
    " bg:bul bh:bih bi:bis bm:bam bn:ben bo:bod br:bre bs:bos ca:cat ce:che ch:cha co:cos cr:cre cs:ces"
    " cu:chu cv:chv cy:cym da:dan de:deu dv:div dz:dzo ee:ewe el:ell en:eng eo:epo es:spa et:est eu:eus"
    " fa:fas ff:ful fi:fin fj:fij fo:fao fr:fra fy:fry ga:gle gd:gla gl:glg gn:grn gu:guj gv:glv ha:hau"
    " he:heb hi:hin ho:hmo hr:hrv ht:hat hu:hun hy:hye hz:her ia:ina id:ind ie:ile ig:ibo ii:iii ik:ipk"
    " io:ido is:isl it:ita iu:iku ja:jpn jv:jav ka:kat kg:kon ki:kik kj:kua kk:kaz kl:kal km:khm kn:kan"
    " ko:kor kr:kau ks:kas ku:kur kv:kom kw:cor ky:kir la:lat lb:ltz lg:lug li:lim ln:lin lo:lao lt:lit"
    " lu:lub lv:lav mg:mlg mh:mah mi:mri mk:mkd ml:mal mn:mon mr:mar ms:msa mt:mlt my:mya na:nau nb:nob"
    " nd:nde ne:nep ng:ndo nl:nld nn:nno no:nor nr:nbl nv:nav ny:nya oc:oci oj:oji om:orm or:ori os:oss"
    " pa:pan pi:pli pl:pol ps:pus pt:por qu:que rm:roh rn:run ro:ron ru:rus rw:kin sa:san sc:srd sd:snd"
    " se:sme sg:sag si:sin sk:slk sl:slv sm:smo sn:sna so:som sq:sqi sr:srp ss:ssw st:sot su:sun sv:swe"
    " sw:swa ta:tam te:tel tg:tgk th:tha ti:tir tk:tuk tl:tgl tn:tsn to:ton tr:tur ts:tso tt:tat tw:twi"
    " ty:tah ug:uig uk:ukr ur:urd uz:uzb ve:ven vi:vie vo:vol wa:wln wo:wol xh:xho yi:yid yo:yor za:zha"
    " zh:zho zu:zul"
    " alb:sqi arm:hye baq:eus bur:mya chi:zho cze:ces dut:nld fre:fra geo:kat ger:deu gre:ell ice:isl"
    " mac:mkd mao:mri may:msa per:fas rum:ron slo:slk tib:bod wel:cym";

}  // namespace

std::string detail::three_letter_language(std::string_view language) {
  std::string code = lower_case(std::string(language.substr(0, language.find_first_of("-_"))));
  const std::size_t found = other_codes.find(" " + code + ":");
  if (found != std::string_view::npos) code = other_codes.substr(found + code.size() + 2, 3);
  return code;
}

std::string detail::language_tag(std::string_view language) {
  std::string tag = three_letter_language(language);
  // The two-letter codes come first.
  const std::size_t found = tag.size() == 3 ? other_codes.find(":" + tag) : std::string_view::npos;
  if (found != std::string_view::npos) tag = other_codes.substr(found - 2, 2);
  tag += language.substr(std::min(language.find_first_of("-_"), language.size()));
  std::ranges::replace(tag, '_', '-');
  return tag;
}

bool Track::has_language(std::string_view language) const {
  const auto tag = tags.find("language");
  const std::string own = tag == tags.end() ? "und" : tag->second;
  return detail::three_letter_language(own) == detail::three_letter_language(language);
}

}  // namespace cuvio
