// OpenCL C with Intel's and Xilinx's extensions, as an extension of tree-sitter-c.
//
// The parser reads preprocessed text in which src/syntax/type_names.rs has marked every type
// name with `@`. That removes each ambiguity of C, so the grammar needs no conflicts.
// Pragmas never reach it: they are attached to statements by position.
// After a change, run grammars/opencl/generate.

const C = require(process.env.TREE_SITTER_C_GRAMMAR);

const ASSIGNMENT = -2;
const PREFIX = 14;
const POSTFIX = 15;

const list1 = item => seq(item, repeat(seq(',', item)));
const list = item => optional(list1(item));
const withUnderscores = names => names.flatMap(name => [name, `__${name}`]);

module.exports = grammar(C, {
  name: 'opencl',
  extras: _ => [/\s/],
  conflicts: _ => [],
  inline: $ => [$._field_identifier, $._statement_identifier],
  supertypes: $ => [$.expression, $.statement],

  rules: {
    translation_unit: $ => choice(repeat($._top_level_item), $.lone_expression),

    // The argument of a pragma, parsed apart from the program.
    lone_expression: $ => seq('#', $.expression),

    _top_level_item: $ => choice(
      $.function_definition,
      $.declaration,
      $.attributed_item,
      ';',
    ),
    attributed_item: $ => seq($.attribute_specifier, $._top_level_item),

    function_definition: $ => seq(
      $.specifiers,
      field('declarator', $._declarator),
      repeat($.attribute_specifier),
      // The parameter declarations of an old-style definition.
      repeat($.declaration),
      field('body', $.compound_statement),
    ),

    declaration: $ => seq(
      $.specifiers,
      optional(seq(
        $.init_declarator,
        repeat(seq(',', repeat($.attribute_specifier), $.init_declarator)),
      )),
      ';',
    ),

    init_declarator: $ => prec.right(seq(
      field('declarator', $._declarator),
      repeat($.attribute_specifier),
      optional(seq(':', field('width', $.expression))),
      optional(seq('=', field('value', choice($.initializer_list, $.expression)))),
    )),

    // Leading attributes belong to the enclosing rule, since they may precede a statement too.
    specifiers: $ => prec.right(seq($._specifier, repeat(choice($._specifier, $.attribute_specifier)))),

    _specifier: $ => choice(
      $.storage_class_specifier,
      $.type_qualifier,
      $.primitive_type,
      $.type_name,
      $.struct_specifier,
      $.enum_specifier,
    ),

    storage_class_specifier: _ => token(choice(
      'typedef', 'extern', 'static', 'auto', 'register', 'inline', '__inline', '__inline__',
      '@channel', '@pipe', ...withUnderscores(['kernel']),
    )),

    type_qualifier: _ => token(choice(
      '__restrict__', '__volatile__',
      ...withUnderscores([
        'const', 'volatile', 'restrict',
        'global', 'local', 'constant', 'private',
        'read_only', 'write_only', 'read_write',
      ]),
    )),

    primitive_type: _ => token(choice(
      'void', 'char', 'short', 'int', 'long', 'float', 'double', 'signed', 'unsigned',
    )),

    type_name: _ => '@',

    struct_specifier: $ => prec.right(seq(
      choice('struct', 'union'),
      repeat($.attribute_specifier),
      choice(
        seq(field('name', $.identifier), optional(field('body', $.field_declaration_list))),
        field('body', $.field_declaration_list),
      ),
    )),
    field_declaration_list: $ => seq('{', repeat($._top_level_item), '}'),

    enum_specifier: $ => prec.right(seq(
      'enum',
      repeat($.attribute_specifier),
      choice(
        seq(field('name', $.identifier), optional(field('body', $.enumerator_list))),
        field('body', $.enumerator_list),
      ),
    )),
    enumerator_list: $ => seq('{', list1($.enumerator), optional(','), '}'),

    // One family serves named and abstract declarators.
    _declarator: $ => choice($.pointer_declarator, $._direct_declarator),
    _direct_declarator: $ => choice(
      $.identifier,
      $.parenthesized_declarator,
      $.array_declarator,
      $.function_declarator,
    ),
    pointer_declarator: $ => prec.right(seq(
      '*',
      repeat(choice($.type_qualifier, $.attribute_specifier)),
      optional(field('declarator', $._declarator)),
    )),
    parenthesized_declarator: $ => seq('(', field('declarator', $._declarator), ')'),
    array_declarator: $ => seq(
      optional(field('declarator', $._direct_declarator)),
      '[',
      repeat(choice($.type_qualifier, $.storage_class_specifier)),
      optional(field('size', $.expression)),
      ']',
    ),
    function_declarator: $ => seq(
      field('declarator', $._direct_declarator),
      '(',
      list(choice($.parameter_declaration, $.variadic_parameter, $.identifier)),
      ')',
    ),
    parameter_declaration: $ => seq(
      repeat($.attribute_specifier),
      $.specifiers,
      optional(seq(field('declarator', $._declarator), repeat($.attribute_specifier))),
    ),
    type_descriptor: $ => seq($.specifiers, optional(field('declarator', $._declarator))),

    attribute_specifier: $ => seq(
      choice('__attribute__', '__attribute'),
      '(', '(', repeat(choice($.attribute, ',')), ')', ')',
    ),
    attribute: $ => seq(
      field('name', choice($.identifier, $.storage_class_specifier, $.type_qualifier)),
      optional(seq('(', list(choice($.expression, $.type_descriptor)), ')')),
    ),

    compound_statement: $ => seq('{', repeat($.statement), '}'),

    statement: $ => choice(
      $.declaration,
      $.attributed_statement,
      $.labeled_statement,
      $.case_statement,
      $.compound_statement,
      $.expression_statement,
      $.if_statement,
      $.switch_statement,
      $.do_statement,
      $.while_statement,
      $.for_statement,
      $.return_statement,
      $.break_statement,
      $.continue_statement,
      $.goto_statement,
    ),
    attributed_statement: $ => seq($.attribute_specifier, field('body', $.statement)),
    labeled_statement: $ => seq(field('label', $._statement_identifier), ':', field('body', $.statement)),
    case_statement: $ => seq(
      choice(seq('case', field('value', $.expression)), 'default'),
      ':',
      field('body', $.statement),
    ),
    switch_statement: $ => seq(
      'switch',
      field('condition', $.parenthesized_expression),
      field('body', $.statement),
    ),

    expression: $ => choice(
      $.binary_expression,
      $.conditional_expression,
      $.assignment_expression,
      $.unary_expression,
      $.update_expression,
      $.cast_expression,
      $.sizeof_expression,
      $.subscript_expression,
      $.call_expression,
      $.field_expression,
      $.compound_literal_expression,
      $.parenthesized_expression,
      $.identifier,
      $.number_literal,
      $.char_literal,
      $.string_literal,
    ),
    assignment_expression: $ => prec.right(ASSIGNMENT, seq(
      field('left', $.expression),
      choice('=', '*=', '/=', '%=', '+=', '-=', '<<=', '>>=', '&=', '^=', '|='),
      field('right', $.expression),
    )),
    unary_expression: $ => prec.right(PREFIX, seq(
      choice('!', '~', '-', '+', '*', '&', '++', '--'),
      field('argument', $.expression),
    )),
    update_expression: $ => prec(POSTFIX, seq(field('argument', $.expression), choice('++', '--'))),
    // A vector literal has this shape too. Only types tell the two apart, so src/sema does.
    cast_expression: $ => prec.right(PREFIX, seq(
      '(', field('type', $.type_descriptor), ')',
      field('value', $.expression),
    )),
    sizeof_expression: $ => choice(
      prec.right(PREFIX, seq($._size_operator, field('value', $.expression))),
      prec.left(POSTFIX, seq($._size_operator, '(', field('type', $.type_descriptor), ')')),
    ),
    _size_operator: _ => choice('sizeof', 'vec_step', '_Alignof', '__alignof', '__alignof__'),
    subscript_expression: $ => prec(POSTFIX, seq(
      field('argument', $.expression),
      '[', field('index', choice($.expression, $.comma_expression)), ']',
    )),
    argument_list: $ => seq('(', list($.expression), ')'),
    initializer_pair: $ => seq(
      repeat1(choice($.subscript_designator, $.field_designator)),
      '=',
      field('value', choice($.expression, $.initializer_list)),
    ),

    // The preprocessor has lexed already, so these only need to be told apart.
    identifier: _ => /[A-Za-z_]\w*/,
    number_literal: _ => '0',
    char_literal: _ => '\'',
    string_literal: _ => prec.right(repeat1('"')),
  },
});
