/** Every secret in these projects holds this, in either case. */
export const MARK = /zq7|90817263/i;

const S = 'zq7Kx9fLm2Pw';
const DECLARED = 'variable "a" {}\nvariable "b" { default = "" }\n';
const typed = (type: string) => `variable "a" { type = ${type} }\n`;
const local = (expression: string) => `${DECLARED}output "o" { value = ${expression} }\n`;
const validated = (message: string, more = '') =>
  `variable "a" {\n${more}  validation {\n    condition = length(var.a) == 1\n    error_message = ${message}\n  }\n}\n`;
const given = { 'terraform.tfvars': `a = "${S}"\n` };

export interface Mistake {
  files: Record<string, string>;
  vars?: Record<string, string>;
  env?: Record<string, string>;
  varFiles?: string[];
  /** What the operator still needs to be told. */
  says: RegExp;
}

const inFile = (name: string, text: string, says: RegExp, main = DECLARED): Mistake => ({
  files: { 'main.tf': main, [name]: text },
  says,
});
const using = (main: string, says: RegExp): Mistake => ({ files: { 'main.tf': main, ...given }, says });

/** Projects that need no provider, and whose error quotes a secret. */
export const MISTAKES: Record<string, Mistake> = {
  'an open quote': inFile('terraform.tfvars', `a = "${S}\nb = "${S}2"\n`, /terraform.tfvars line 1[^]*closing marker/),
  'CRLF and a BOM': inFile('x.auto.tfvars', `\ufeffa = "${S}\r\nb = "${S}2"\r\n`, /x.auto.tfvars line 1/),
  'no quotes': inFile('terraform.tfvars', `a = ${S}\n`, /Variables not allowed/),
  'no name': inFile('terraform.tfvars', `a = "x"\n${S}\n`, /terraform.tfvars line 2/),
  'a value read as a name': inFile('terraform.tfvars', `a = "x"\n${S} {\n}\n`, /terraform.tfvars line 2/),
  'a value read as an undeclared name': inFile('terraform.tfvars', `${S}="x"\n`, /No value for required/),
  'an open heredoc': inFile('terraform.tfvars', `a = <<EOT\n${S}\n\n${S}2\n`, /Unterminated template/),
  'a directive in a heredoc': inFile('terraform.tfvars', `a = <<EOT\n${S}%{${S}}\nEOT\n`, /line 2/),
  'a call': inFile('terraform.tfvars', `a = ${S}("x")\n`, /Function calls not allowed/),
  'a name given twice': inFile('terraform.tfvars', `a = "${S}"\na = "${S}2"\n`, /argument "a" was already set/),
  'JSON without a comma': inFile('terraform.tfvars.json', `{"a": "${S}" "b": "${S}2"}`, /tfvars.json line 1/),
  'JSON without quotes': inFile('x.auto.tfvars.json', `{"a": zqx_${S}, "b": zq}`, /tfvars.json line 1/),
  'a JSON keyword': inFile('x.auto.tfvars.json', `{"a": ${S}}`, /tfvars.json line 1/),
  'a --var-file': { ...inFile('prod values', `a = "${S}\n`, /prod values line 1/), varFiles: ['prod values'] },
  'a wrong type': inFile('terraform.tfvars', `a = { k = "${S}" }\n`, /number/, typed('map(number)')),
  'a default': { files: { 'main.tf': `variable "a" {\n  default = "${S}\n}\n` }, says: /main.tf line 2/ },
  'a default of the wrong type': {
    files: { 'main.tf': `variable "a" {\n  type = number\n  default = "${S}"\n}\n` },
    says: /main.tf line 3, in variable "a"/,
  },
  'a provider block': { files: { 'main.tf': `provider "terraform" {\n  token = "${S}" x\n}\n` }, says: /line 2/ },
  'a backend block': {
    files: { 'main.tf': `terraform {\n  backend "local" { path = "${S}" x }\n}\n` },
    says: /main.tf line 2/,
  },
  'a bare word in a .tf file': { files: { 'main.tf': `output "o" { value = ${S} }\n` }, says: /Invalid reference/ },
  'a literal in a .tf file': { files: { 'main.tf': `output "o" { value = tonumber("${S}") }\n` }, says: /to number/ },
  'a .tf.json file': { files: { 'a.tf.json': `{"locals": {"a": "${S}" "b": 1}}` }, says: /a.tf.json line 1/ },
  'a value line': using(local('var.a + 1'), /Invalid operand/),
  'a function that quotes': using(local('tonumber(var.a)'), /cannot convert/),
  'a derived value': using(local('tonumber(upper(var.a))'), /cannot convert/),
  'a function that does not quote': using(local('cidrhost(var.a, 1)'), /invalid CIDR/),
  'a path': using(local('file(var.a)'), /no file exists/),
  base64: using(local('base64decode("${var.a}!")'), /base64/),
  'a duplicate key': using(local('{ for x in [var.a, var.a] : x => 1 }'), /Duplicate object key/),
  'a validation message': using(validated('"Not ${var.a}, please."'), /Not \*+, please/),
  'a validation message in lines': using(validated('"Bad:\\n\\n  ${upper(var.a)}\\nError: ${var.a}"'), /Bad:/),
  'a part in a validation message': using(validated('"Starts with ${substr(var.a, 0, 8)}."'), /Starts with/),
  'a sensitive variable': using(validated('"Too long."', '  sensitive = true\n'), /Too long/),
  'a short value': inFile('terraform.tfvars', 'a = "zq7x"\n', /Not /, validated('"Not ${var.a}."')),
  'a number': inFile(
    'terraform.tfvars',
    'a = 90817263\n',
    /Not /,
    validated('"Not ${var.a}."').replace(/length\(var.a\)/, 'var.a'),
  ),
  'words that get wrapped': inFile(
    'terraform.tfvars',
    `a = "${'zq7 horse zq7 battery '.repeat(6)}zq7"\n`,
    /Not /,
    validated('"Not ${var.a}."'),
  ),
  'a heredoc in a message': inFile(
    'terraform.tfvars',
    `a = <<-E\n  ${S}\n  k: ${S}2\n  E\n`,
    /Not /,
    validated('"Not ${var.a}."'),
  ),
  escapes: inFile(
    'terraform.tfvars',
    'a = "zq7\\"zq7\\\\zq7\\nzq7\\u00e9"\n',
    /Not /,
    validated('"Not ${var.a} ${jsonencode(var.a)}."'),
  ),
  'a default in a message': {
    files: { 'main.tf': validated('"Not ${var.a}."', `  default = "${S}"\n`) },
    says: /Not /,
  },
  'a --var in a message': { files: { 'main.tf': validated('"Not ${var.a}."') }, vars: { a: S }, says: /Not / },
  'a TF_VAR in a message': { files: { 'main.tf': validated('"Not ${var.a}."') }, env: { TF_VAR_a: S }, says: /Not / },
  TF_CLI_ARGS: {
    files: { 'main.tf': validated('"Not ${var.a}."') },
    env: { TF_CLI_ARGS_plan: `-var=a=${S}` },
    says: /Not /,
  },
  'an invalid --var': { files: { 'main.tf': typed('list(string)') }, vars: { a: `["${S}` }, says: /var\.a/ },
  'an invalid TF_VAR': { files: { 'main.tf': typed('map(string)') }, env: { TF_VAR_a: `{k = ${S}}` }, says: /var\.a/ },
  'a diff of lines': inFile(
    'terraform.tfvars',
    `a = "${S}\\n\\n${S}2"\n`,
    /Wrong/,
    validated('"Wrong."').replace('length(var.a) == 1', 'var.a == "x\\ny"'),
  ),
  'a secret read from a file': {
    files: { 'main.tf': 'output "o" { value = tonumber(file("key")) }\n', key: S },
    says: /"v" parameter/,
  },
  'a member of an object': inFile(
    'terraform.tfvars',
    `a = { k = ["${S}"] }\n`,
    /Not /,
    validated('"Not ${jsonencode(var.a)}."').replace('== 1', '== 2'),
  ),
  'a trace log': { ...using(validated('"Too long."'), /Too long/), env: { TF_LOG: 'trace' }, vars: { a: S } },
};
