/* The shape of AMDGPU assembly. It knows no opcode, register or directive. */
%define api.pure full
%define api.prefix {amdgpu_}
%define api.location.type {lanewise::parser::amdgpu::text::Span}
%define api.value.type {lanewise::parser::amdgpu::text::Node*}
%define parse.error detailed
%locations
%param {void* scanner}
%parse-param {lanewise::parser::amdgpu::text::TreeBuilder& b}
%expect 0

%code requires {
#include "parser/amdgpu/text/parse.h"
}

%code {
#include "parser/amdgpu/text/assembler.h"

using namespace lanewise::parser::amdgpu::text;
using Kind = Node::Kind;

/* The stack never grows, which limits nesting and lets an action throw. */
#define YYINITDEPTH 1000
#define YYMAXDEPTH YYINITDEPTH
#define YYLLOC_DEFAULT(result, parts, count) \
  result = {count ? YYRHSLOC(parts, 1).begin : YYRHSLOC(parts, 0).end, YYRHSLOC(parts, count).end}

int amdgpu_lex(AMDGPU_STYPE*, AMDGPU_LTYPE*, void*);

static void amdgpu_error(const Span* at, void*, TreeBuilder&, std::string_view problem) {
  refuse(at->text(), "{}", problem == "memory exhausted" ? "this is nested too deeply" : problem);
}
}

%initial-action { @$ = {b.position, b.position}; }

%token LINE_END "end of line" NAME "name" STRING "string" INTEGER "integer" REAL "number"
%token METADATA ".amdgpu_metadata" SHIFT "shift" RELATION "comparison" AND "&&" OR "||"

/* Commas are optional, so an item takes as much as it can. The operators rank as in GNU as. */
%precedence ITEM
%left OR
%left AND
%left RELATION
%left '+' '-'
%left '|' '^' '&'
%left '*' '/' '%' SHIFT
%precedence '(' '['

%%

file: line | file LINE_END { b.end_line(); } line;

line:
    labels
  | labels head items                 { b.assembler.statement(*b.finish($3, Kind::call, {@2.begin, @3.end}, @2)); }
  | labels symbol '=' expression      { b.assembler.assign(*$2, *$4); }
  | labels METADATA                   { b.assembler.metadata(@2.text()); };

labels:
    %empty                            { $$ = nullptr; }
  | labels symbol ':'                 { b.assembler.label(*$2); }
  | labels INTEGER ':'                { b.assembler.label(*b.make(Kind::integer, @2, @2)); };

head: NAME                            { Assembler::refuse_if_left_out(@1.text()); };

symbol:
    NAME %prec ITEM                   { $$ = b.name(@1); }
  | STRING                            { $$ = b.name(@1); };

items:
    %empty                            { $$ = b.make(Kind::list, @$, @$); }
  | some_items;

some_items:
    item                              { $$ = b.make(Kind::list, @$, @$, {$1}); }
  | some_items item                   { $$ = b.append($1, $2); }
  | some_items ',' item               { $$ = b.append($1, $3); }
  | some_items ',' ',' item           { $$ = b.append(b.append($1, b.make(Kind::empty, @3, @3)), $4); };

item:
    expression %prec ITEM
  | NAME ':' expression %prec ITEM    { $$ = b.make(Kind::setting, @$, @1, {$3}); }
  | '@' NAME                          { $$ = b.make(Kind::attribute, @$, @2); };

expressions:
    %empty                            { $$ = b.make(Kind::list, @$, @$); }
  | some_expressions;

some_expressions:
    expression                        { $$ = b.make(Kind::list, @$, @$, {$1}); }
  | some_expressions ',' expression   { $$ = b.append($1, $3); };

term:
    symbol
  | INTEGER                           { $$ = b.make(Kind::integer, @1, @1); }
  | REAL                              { $$ = b.make(Kind::real, @1, @1); }
  | NAME '(' expressions ')'          { $$ = b.finish($3, Kind::call, @$, @1); }
  | NAME '[' expression ']'           { $$ = b.make(Kind::range, @$, @1, {$3}); }
  | NAME '[' expression ':' expression ']' { $$ = b.make(Kind::range, @$, @1, {$3, $5}); }
  | '[' expressions ']'               { $$ = b.finish($2, Kind::list, @$, @1); }
  | '(' expression ')'                { $$ = $2; }
  | '|' term '|'                      { $$ = b.make(Kind::bars, @$, @1, {$2}); }
  | '+' term                          { $$ = $2; }
  | '-' term                          { $$ = b.make(Kind::operation, @$, @1, {$2}); }
  | '~' term                          { $$ = b.make(Kind::operation, @$, @1, {$2}); }
  | '!' term                          { $$ = b.make(Kind::operation, @$, @1, {$2}); };

expression:
    term
  | expression '*' expression         { $$ = b.make(Kind::operation, @$, @2, {$1, $3}); }
  | expression '/' expression         { $$ = b.make(Kind::operation, @$, @2, {$1, $3}); }
  | expression '%' expression         { $$ = b.make(Kind::operation, @$, @2, {$1, $3}); }
  | expression SHIFT expression       { $$ = b.make(Kind::operation, @$, @2, {$1, $3}); }
  | expression '|' expression         { $$ = b.make(Kind::operation, @$, @2, {$1, $3}); }
  | expression '^' expression         { $$ = b.make(Kind::operation, @$, @2, {$1, $3}); }
  | expression '&' expression         { $$ = b.make(Kind::operation, @$, @2, {$1, $3}); }
  | expression '+' expression         { $$ = b.make(Kind::operation, @$, @2, {$1, $3}); }
  | expression '-' expression         { $$ = b.make(Kind::operation, @$, @2, {$1, $3}); }
  | expression RELATION expression    { $$ = b.make(Kind::operation, @$, @2, {$1, $3}); }
  | expression AND expression         { $$ = b.make(Kind::operation, @$, @2, {$1, $3}); }
  | expression OR expression          { $$ = b.make(Kind::operation, @$, @2, {$1, $3}); };
