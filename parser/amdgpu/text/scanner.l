/* Tokens of AMDGPU assembly. Opcodes, registers, directives and symbols are all names. */
%option reentrant bison-bridge bison-locations prefix="amdgpu_" extra-type="lanewise::parser::amdgpu::text::TreeBuilder*"
%option noyywrap nounput noinput nodefault never-interactive batch 8bit full warn

%top{
#include <memory>
#include "amdgpu_grammar.h"
#define YYSTYPE AMDGPU_STYPE
#define YYLTYPE AMDGPU_LTYPE
}

%{
using namespace lanewise::parser::amdgpu::text;
#define YY_USER_ACTION *yylloc = {yyextra->position, yyextra->position + yyleng}; yyextra->position += yyleng;
%}

%x COMMENT YAML

WORD     [A-Za-z_.$][A-Za-z0-9_.$]*
VARIANT  ("@"[A-Za-z0-9]+)*
POWER    [eE][-+]?[0-9]+

%%

^[ \t]*"#"[^\r\n]*              ;
[ \t\f\v]+                      ;
(";"|"//")[^\r\n]*              ;
[\r\n]                          return LINE_END;
"/*"                            { yyextra->opened_at = yylloc->begin; BEGIN(COMMENT); }
<COMMENT>"*/"                   { BEGIN(INITIAL); }
<COMMENT>[^*]+|"*"              ;

  /* The token is the text between the two directives. */
".amdgpu_metadata"              { yyextra->opened_at = yylloc->end; BEGIN(YAML); }
<YAML>[\r\n][ \t]*".end_amdgpu_metadata" { *yylloc = {yyextra->opened_at, yylloc->begin}; BEGIN(INITIAL); return METADATA; }
<YAML>[^\r\n]+|[\r\n]           ;
<COMMENT,YAML><<EOF>>           { refuse({yyextra->opened_at, 0}, "this is never closed"); }

([0-9]+\.[0-9]*|\.[0-9]+){POWER}?|[0-9]+{POWER} return REAL;
[0-9]+[bf]|{WORD}{VARIANT}      return NAME;
[0-9][A-Za-z0-9_]*              return INTEGER;
\"([^"\\\n]|\\.)*\"{VARIANT}    return STRING;
\"                              { refuse(yylloc->text(), "this string is never closed"); }

"<<"|">>"                       return SHIFT;
"<="|">="|"=="|"!="|"<>"|[<>]   return RELATION;
"&&"                            return AND;
"||"                            return OR;
[@#]                            return '@';
[-+*/%~!&|^:,=()\[\]]           return yytext[0];
.                               { refuse(yylloc->text(), "unexpected character {:#04x}", yytext[0] & 0xff); }
<<EOF>>                         { *yylloc = {yyextra->position, yyextra->position}; return AMDGPU_EOF; }

%%

void lanewise::parser::amdgpu::text::parse(std::string_view text, Assembler& assembler) {
  TreeBuilder builder(text.data(), assembler);
  yyscan_t scanner = nullptr;
  amdgpu_lex_init_extra(&builder, &scanner);
  const std::unique_ptr<void, int (*)(yyscan_t)> owner(scanner, amdgpu_lex_destroy);
  amdgpu__scan_bytes(text.data(), text.size(), scanner);
  amdgpu_parse(scanner, builder);
}
