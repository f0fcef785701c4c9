import { expect, test } from 'vitest';
import { literal } from '../../../model/hcl/edit.js';
import { type Places, variableEdit } from '../../../model/hcl/places.js';

const NOWHERE: Places = {
  configurationFiles: [{ name: 'variables.tf', text: '\nvariable "size" {\n  default = "cax11"\n}\n' }],
  variableFiles: [],
  flags: [],
  environment: [],
};
const file = (name: string, text = 'size = "cax11"\n') => ({ name, text });

test.each<[string, Partial<Places>, string, string]>([
  ['its default', {}, 'In variables.tf:2, variable "size"', 'default = "cax21"'],
  ['the environment', { environment: ['size'] }, 'In the environment', 'export TF_VAR_size=cax21'],
  [
    'the last file, which beats the environment',
    { environment: ['size'], variableFiles: [file('terraform.tfvars'), file('prod.tfvars')] },
    'In prod.tfvars:1',
    'size = "cax21"',
  ],
  [
    'an earlier file, if a later one has it only in a comment or inside another value',
    { variableFiles: [file('a.tfvars'), file('b.tfvars', '/*\nsize = "x"\n*/\n# size = "x"\nm = {\n  size = 1\n}\n')] },
    'In a.tfvars:1',
    'size = "cax21"',
  ],
  ['JSON', { variableFiles: [file('a.tfvars.json', '{\n "size": "x"\n}')] }, 'In a.tfvars.json:2', '"size": "cax21"'],
  ['a flag', { flags: ['size'], variableFiles: [file('a.tfvars')] }, 'In the command line', '--var size=cax21'],
])('a variable is set where its value comes from: %s', (_, places, where, hcl) => {
  expect(variableEdit({ ...NOWHERE, ...places }, 'size', 'cax21')).toEqual({
    where: expect.stringContaining(where),
    hcl,
  });
});

test('a string stays text in HCL', () => {
  expect(literal(['a"b', '${x} 5%{y}'])).toBe('["a\\"b", "$${x} 5%%{y}"]');
});
