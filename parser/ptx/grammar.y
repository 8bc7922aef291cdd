/* The shape of PTX. It knows no opcode, type or state space. */
%define api.pure full
%define api.prefix {ptx_}
%define api.location.type {lanewise::parser::ptx::Span}
%define parse.error detailed
%locations
%param {void* scanner}
%parse-param {lanewise::parser::ptx::SyntaxBuilder& b}
%expect 0

%code requires {
#include <memory>
#include "parser/ptx/syntax_builder.h"
}

%code {
using namespace lanewise::parser::ptx;
using Kind = Expression::Kind;

/* The stack never grows, which limits nesting and lets an action throw. */
#define YYINITDEPTH 2000
#define YYMAXDEPTH YYINITDEPTH
#define YYLLOC_DEFAULT(result, parts, count) \
  result = {count ? YYRHSLOC(parts, 1).begin : YYRHSLOC(parts, 0).end, YYRHSLOC(parts, count).end}

int ptx_lex(PTX_STYPE*, PTX_LTYPE*, void*);

using lanewise::u32;
using lanewise::parser::path_in_quotes;

static void ptx_error(const Span* at, void*, SyntaxBuilder& b, std::string_view problem) {
  invalid(b.source, at->begin, "{}", problem == "memory exhausted" ? "this is nested too deeply" : problem);
}
}

%initial-action { @$ = {0, 0}; }

%union {
  lanewise::parser::ptx::Expression* expression;
  lanewise::parser::ptx::Variable* variable;
  lanewise::parser::ptx::Signature* signature;
}

%token VERSION ".version" TARGET ".target" ADDRESS_SIZE ".address_size" SOURCE_FILE ".file" LOC ".loc"
%token PRAGMA ".pragma" ENTRY ".entry" FUNC ".func" ALIAS ".alias" ATTRIBUTE ".attribute"
%token PROTOTYPE ".callprototype" TARGETS ".branchtargets"
%token <expression> STRING "string"
%token <expression> NAME "name" WORD "directive" INTEGER "integer" FLOAT "number"
%type <expression> names integers word words directives guard modifiers operands some_operands operand
%type <variable> declarator shaped
%type <signature> prototype_results

%right '?' ':'
%left OR
%left AND
%left '|'
%left '^'
%left '&'
%left EQUALITY
%left '<' '>' ORDER
%left SHIFT
%left '+' '-'
%left '*' '/' '%'
%precedence UNARY

%%

module: version TARGET names items { b.syntax.targets = $3->items; b.end_module(); };
version: VERSION FLOAT { b.syntax.version = $2; };
items: %empty | items item;

item:
    ADDRESS_SIZE INTEGER         { b.syntax.address_size = $2; }
  | TARGET names
  | source_file
  | pragma
  | ALIAS NAME ',' NAME ';'      { b.syntax.aliases.emplace_back($2, $4); }
  | declaration                  { b.add_declared_to_module(); }
  | function_head ';'
  | function_head block;

source_file:
    SOURCE_FILE INTEGER STRING        { b.syntax.files[$2->bits] = path_in_quotes($3->text); }
  | SOURCE_FILE INTEGER STRING STRING { b.syntax.files[$2->bits] = path_in_quotes($4->text, $3->text); }
  | source_file ',' INTEGER;
pragma: PRAGMA strings ';';
strings:
    STRING             { b.add_pragma($1); }
  | strings ',' STRING { b.add_pragma($3); };

names:
    NAME                 { $$ = b.append(b.make(Kind::list, @$), $1); }
  | names ',' NAME       { $$ = b.append($1, $3); };
integers:
    WORD INTEGER         { $$ = b.append($1, $2); }
  | integers ',' INTEGER { $$ = b.append($1, $3); };

word:
    WORD
  | WORD INTEGER                            { $$ = b.append($1, $2); }
  | ATTRIBUTE '(' WORD attribute_values ')' { $$ = $3; };
attribute_values: %empty | '(' operands ')';
words:
    word                 { $$ = b.append(b.make(Kind::list, @$), $1); }
  | words word           { $$ = b.append($1, $2); };
variable_words: words    { b.words = $1->items; };

declaration: variable_words declarators ';';
declarators: declarator | declarators ',' declarator;
declarator:
    shaped
  | shaped '=' operand      { $1->initializer = $3; }
  | NAME '<' INTEGER '>'    { $$ = b.declare($1); $$->count = $3->bits; };
shaped:
    NAME                    { $$ = b.declare($1); }
  | shaped '[' ']'          { $1->dimensions.push_back(0); }
  | shaped '[' operand ']'  { $1->dimensions.push_back(b.count($3)); };

function_head:
    function_kind parameters { b.function().signature.results = b.take_declared(); }
    NAME parameters directives {
      b.function().name = $4->text;
      b.function().offset = $4->offset;
      b.function().signature.parameters = b.take_declared();
      b.function().directives = $6->items;
    };
function_kind:
    ENTRY                { b.begin_function(nullptr, true); }
  | FUNC                 { b.begin_function(nullptr, false); }
  | words ENTRY          { b.begin_function($1, true); }
  | words FUNC           { b.begin_function($1, false); }
  | function_kind ATTRIBUTE '(' WORD attribute_values ')';
parameters: %empty | '(' ')' | '(' parameter_list ')';
parameter_list: variable_words shaped | parameter_list ',' variable_words shaped;
directives:
    %empty               { $$ = b.make(Kind::list, @$); }
  | directives WORD      { $$ = b.append($1, $2); }
  | directives integers  { $$ = b.append($1, $2); }
  | directives pragma;

block: '{' { b.open(@1); } statements '}' { b.close(@4); };
statements: %empty | statements statement;
statement:
    block
  | pragma
  | location
  | source_file
  | declaration                            { b.add_declared_to_body(); }
  | NAME ':'                               { b.add_label(Statement::Kind::label, $1); }
  | NAME ':' TARGETS names ';'             { b.add_label(Statement::Kind::targets, $1).operands = $4->items; }
  | NAME ':' PROTOTYPE prototype_results NAME parameters directives ';' {
      $4->parameters = b.take_declared();
      b.add_label(Statement::Kind::prototype, $1).signature = $4;
    }
  | NAME modifiers operands ';'            { b.add_instruction({@1.begin, @3.end}, nullptr, $1, $2, $3); }
  | guard NAME modifiers operands ';'      { b.add_instruction({@1.begin, @4.end}, $1, $2, $3, $4); };
prototype_results: parameters { $$ = &b.syntax.signature_pool.emplace_back(Signature{b.take_declared()}); };
location:
    LOC INTEGER INTEGER INTEGER { b.source_lines.move_to(b.position_of($2, $3, $4)); }
  | location ',' NAME NAME
  | location ',' NAME NAME '+' INTEGER
  | location ',' NAME INTEGER INTEGER INTEGER { b.source_lines.set_caller(b.position_of($4, $5, $6)); };
guard:
    '@' NAME             { $$ = $2; }
  | '@' '!' NAME         { $$ = b.unary('!', $3, @2); };
modifiers:
    %empty               { $$ = nullptr; }
  | modifiers WORD       { $$ = b.append($1 ? $1 : b.make(Kind::list, @$), $2); };

operands:
    %empty                    { $$ = b.make(Kind::list, @$); }
  | some_operands;
some_operands:
    operand                   { $$ = b.append(b.make(Kind::list, @$), $1); }
  | some_operands ',' operand { $$ = b.append($1, $3); };
operand:
    NAME
  | INTEGER
  | FLOAT
  | NAME '[' operand ']'              { $$ = b.subscript($1, $3); }
  | NAME '(' operand ')'              { $$ = b.apply($1, $3); }
  | INTEGER '(' operand ')'           { $$ = b.apply($1, $3); }
  | '{' operands '}'                  { $$ = b.as(Kind::vector, $2, @$); }
  | '[' some_operands ']'             { $$ = b.as(Kind::address, $2, @$); }
  | '(' operands ')'                  { $$ = b.as(Kind::list, $2, @$); }
  | '(' WORD ')' operand %prec UNARY  { $$ = b.cast($2, $4); }
  | '+' operand %prec UNARY           { $$ = b.unary('+', $2, @$); }
  | '-' operand %prec UNARY           { $$ = b.unary('-', $2, @$); }
  | '!' operand %prec UNARY           { $$ = b.unary('!', $2, @$); }
  | '~' operand %prec UNARY           { $$ = b.unary('~', $2, @$); }
  | operand '*' operand               { $$ = b.binary(@2, $1, $3); }
  | operand '/' operand               { $$ = b.binary(@2, $1, $3); }
  | operand '%' operand               { $$ = b.binary(@2, $1, $3); }
  | operand '+' operand               { $$ = b.binary(@2, $1, $3); }
  | operand '-' operand               { $$ = b.binary(@2, $1, $3); }
  | operand SHIFT operand             { $$ = b.binary(@2, $1, $3); }
  | operand '<' operand               { $$ = b.binary(@2, $1, $3); }
  | operand '>' operand               { $$ = b.binary(@2, $1, $3); }
  | operand ORDER operand             { $$ = b.binary(@2, $1, $3); }
  | operand EQUALITY operand          { $$ = b.binary(@2, $1, $3); }
  | operand '&' operand               { $$ = b.binary(@2, $1, $3); }
  | operand '^' operand               { $$ = b.binary(@2, $1, $3); }
  | operand '|' operand               { $$ = b.binary(@2, $1, $3); }
  | operand AND operand               { $$ = b.binary(@2, $1, $3); }
  | operand OR operand                { $$ = b.binary(@2, $1, $3); }
  | operand '?' operand ':' operand   { $$ = b.choose($1, $3, $5); };
