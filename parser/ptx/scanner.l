/* PTX tokens. A name takes the dotted words that touch it, so an opcode is one token. */
%option reentrant bison-bridge bison-locations prefix="ptx_" extra-type="lanewise::parser::ptx::SyntaxBuilder*"
%option noyywrap nounput noinput nodefault never-interactive batch 8bit full align warn

%top{
#include "ptx_grammar.h"
#define YYSTYPE PTX_STYPE
#define YYLTYPE PTX_LTYPE
}

%{
using namespace lanewise::parser::ptx;
using Kind = Expression::Kind;
#define YY_USER_ACTION *yylloc = {yyextra->position, yyextra->position + yyleng}; yyextra->position += yyleng;
%}

%x COMMENT SECTION

TAIL   [A-Za-z0-9_$]
NAME   [A-Za-z]{TAIL}*|[_$%]{TAIL}+|_
PART   [A-Za-z0-9_]+("::"[A-Za-z0-9_]+)*
HEX    [0-9A-Fa-f]
POWER  [eE][-+]?[0-9]+

%%

[ \t\r\n\f\v]+                  ;
"//".*|"@@DWARF".*              ;
"#"[ \t]*("line"|[0-9]).*       ;
"/*"                            { yyextra->opened_at = yylloc->begin; BEGIN(COMMENT); }
<COMMENT>"*/"                   { BEGIN(INITIAL); }
<COMMENT>[^*]+|"*"              ;

  /* Sections hold only debug information. */
".section"                      { yyextra->opened_at = yylloc->begin; BEGIN(SECTION); }
<SECTION>"}"                    { BEGIN(INITIAL); }
<SECTION>"//".*|[^}/]+|"/"      ;
<COMMENT,SECTION><<EOF>>        { invalid(yyextra->source, yyextra->opened_at, "this is never closed"); }

".version"                      return VERSION;
".target"                       return TARGET;
".address_size"                 return ADDRESS_SIZE;
".file"                         return SOURCE_FILE;
".loc"                          return LOC;
".pragma"                       return PRAGMA;
".entry"                        return ENTRY;
".func"                         return FUNC;
".alias"                        return ALIAS;
".attribute"                    return ATTRIBUTE;
".callprototype"                return PROTOTYPE;
".branchtargets"|".calltargets" return TARGETS;

0[fF]{HEX}{8}|0[dD]{HEX}{16}    |
([0-9]+\.[0-9]*|\.[0-9]+){POWER}?|[0-9]+{POWER} { yylval->expression = yyextra->floating(*yylloc); return FLOAT; }
(0[xX]{HEX}+|0[bB][01]+|[0-9]+)U? { yylval->expression = yyextra->integer(*yylloc); return INTEGER; }
({NAME})(\.{PART})*             { yylval->expression = yyextra->make(Kind::name, *yylloc); return NAME; }
\.{PART}                        { yylval->expression = yyextra->make(Kind::word, *yylloc); return WORD; }
\"([^"\\\n]|\\.)*\"             { yylval->expression = yyextra->make(Kind::word, *yylloc); return STRING; }

"<<"|">>"                       return SHIFT;
"<="|">="                       return ORDER;
"=="|"!="                       return EQUALITY;
"&&"                            return AND;
"||"                            return OR;
  /* A third of all matches would be the white space after these. */
[,;][ \t\r\n]+                  { yylloc->end = yylloc->begin + 1; return yytext[0]; }
[-+*/%~!&|^?:;,=<>@(){}\[\]]    return yytext[0];
.                               { invalid(yyextra->source, yylloc->begin, "unexpected character {:#04x}", yytext[0] & 0xff); }
<<EOF>>                         { *yylloc = {yyextra->position, yyextra->position}; return PTX_EOF; }

%%

lanewise::parser::ptx::Syntax lanewise::parser::ptx::parse(const SourceText& source) {
  SyntaxBuilder builder(source);
  yyscan_t scanner = nullptr;
  ptx_lex_init_extra(&builder, &scanner);
  const std::unique_ptr<void, int (*)(yyscan_t)> owner(scanner, ptx_lex_destroy);
  ptx__scan_bytes(source.text().data(), source.text().size(), scanner);
  ptx_parse(scanner, builder);
  return std::move(builder.syntax);
}
